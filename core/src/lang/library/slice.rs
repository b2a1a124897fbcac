//! The methods of arrays, slices and pointers.

use std::cmp::Ordering;
use std::marker::PhantomData;
use std::ops::{Range, RangeFrom, RangeFull, RangeTo, RangeToInclusive};

use granum_macros::library;

use super::sequence::{Inclusive, Iter, IterMut, Runs};
use crate::ops::{DevicePartialEq, DevicePartialOrd};
use crate::types::Value;

#[library(declare)]
impl<T: Value> PointerMethods<T> for *mut T {
    #[op(Offset)]
    fn wrapping_offset(self, count: isize) -> *mut T {
        self.wrapping_offset(count)
    }
    #[builder(SliceFrom)]
    unsafe fn slice<'a>(self, len: usize) -> &'a [T] {
        // SAFETY: the caller vouches for the elements.
        unsafe { std::slice::from_raw_parts(self, len) }
    }
    #[builder(SliceFrom)]
    unsafe fn slice_mut<'a>(self, len: usize) -> &'a mut [T] {
        // SAFETY: the caller vouches for the elements.
        unsafe { std::slice::from_raw_parts_mut(self, len) }
    }
}

#[library(declare)]
impl<T: Value> SliceMethods<T> for [T] {
    #[builtin(SliceLen)]
    fn len(&self) -> usize {
        self.len()
    }
    #[builtin(SliceStart)]
    fn shared_start(&self) -> *mut T {
        self.as_ptr().cast_mut()
    }
    #[builtin(SliceStart)]
    fn as_mut_ptr(&mut self) -> *mut T {
        self.as_mut_ptr()
    }
    fn is_empty(&self) -> bool {
        self.len() == 0
    }
    fn get(&self, index: usize) -> Option<&T> {
        if index < self.len() { Some(&self[index]) } else { None }
    }
    fn first(&self) -> Option<&T> {
        self.get(0)
    }
    fn last(&self) -> Option<&T> {
        self.get(self.len().wrapping_sub(1))
    }
    fn iter(&self) -> Iter<'_, T> {
        Iter { start: self.shared_start(), len: self.len(), stride: 1, borrow: PhantomData }
    }
    fn iter_mut(&mut self) -> IterMut<'_, T> {
        IterMut { len: self.len(), start: self.as_mut_ptr(), stride: 1, borrow: PhantomData }
    }
    #[track_caller]
    fn swap(&mut self, a: usize, b: usize)
    where
        T: Copy,
    {
        (self[a], self[b]) = (self[b], self[a]);
    }
    fn reverse(&mut self)
    where
        T: Copy,
    {
        for k in 0..self.len() / 2 {
            self.swap(k, self.len() - 1 - k);
        }
    }
    fn fill(&mut self, value: T)
    where
        T: Copy,
    {
        for k in 0..self.len() {
            self[k] = value;
        }
    }
    #[track_caller]
    fn copy_from_slice(&mut self, source: &[T])
    where
        T: Copy,
    {
        assert!(
            self.len() == source.len(),
            "cannot copy {} elements into a slice of length {}",
            source.len(),
            self.len()
        );
        for k in 0..self.len() {
            self[k] = source[k];
        }
    }
    fn contains(&self, value: &T) -> bool
    where
        T: DevicePartialEq,
    {
        self.iter().any(|element| element == value)
    }
    fn as_slice(&self) -> &[T] {
        self
    }
    fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        if index < self.len() { Some(&mut self[index]) } else { None }
    }
    #[track_caller]
    fn split_at(&self, middle: usize) -> (&[T], &[T]) {
        (&self[..middle], &self[middle..])
    }
    #[track_caller]
    fn split_at_mut(&mut self, middle: usize) -> (&mut [T], &mut [T]) {
        let (rest, start) = (self[middle..].len(), self.as_mut_ptr());
        // SAFETY: the indexing checked `middle`, and the halves are apart.
        unsafe { (start.slice_mut(middle), start.wrapping_offset(middle as isize).slice_mut(rest)) }
    }
    #[track_caller]
    fn windows(&self, size: usize) -> Runs<T, &[T]> {
        assert!(size != 0, "window size must be non-zero");
        let (len, count) = (self.len(), self.len().saturating_sub(size - 1));
        Runs { start: self.shared_start(), len, count, size, step: 1, borrow: PhantomData }
    }
    #[track_caller]
    fn chunks(&self, size: usize) -> Runs<T, &[T]> {
        chunks(self.shared_start(), self.len(), size, false)
    }
    #[track_caller]
    fn chunks_exact(&self, size: usize) -> Runs<T, &[T]> {
        chunks(self.shared_start(), self.len(), size, true)
    }
    #[track_caller]
    fn chunks_mut(&mut self, size: usize) -> Runs<T, &mut [T]> {
        chunks(self.as_mut_ptr(), self.len(), size, false)
    }
    #[track_caller]
    fn chunks_exact_mut(&mut self, size: usize) -> Runs<T, &mut [T]> {
        chunks(self.as_mut_ptr(), self.len(), size, true)
    }
    #[track_caller]
    fn rotate_left(&mut self, middle: usize)
    where
        T: Copy,
    {
        self[..middle].reverse();
        self[middle..].reverse();
        self.reverse();
    }
    fn partition_point(&self, mut is_before: impl FnMut(&T) -> bool) -> usize {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low + (high - low) / 2;
            if is_before(&self[middle]) { low = middle + 1 } else { high = middle }
        }
        low
    }
    /// An insertion sort, which is stable and suits the length of a local array.
    fn sort_by(&mut self, mut compare: impl FnMut(&T, &T) -> Ordering)
    where
        T: Copy,
    {
        for end in 1..self.len() {
            let mut k = end;
            while k > 0 && compare(&self[k], &self[k - 1]).is_lt() {
                self.swap(k - 1, k);
                k -= 1;
            }
        }
    }
    fn sort_unstable_by(&mut self, compare: impl FnMut(&T, &T) -> Ordering)
    where
        T: Copy,
    {
        self.sort_by(compare);
    }
    fn sort_by_key<K: Ord + DevicePartialOrd>(&mut self, mut key: impl FnMut(&T) -> K)
    where
        T: Copy,
    {
        self.sort_by(|left, right| key(left).cmp(&key(right)));
    }
    fn sort(&mut self)
    where
        T: Copy + Ord + DevicePartialOrd,
    {
        self.sort_by_key(|element| *element);
    }
    fn sort_unstable(&mut self)
    where
        T: Copy + Ord + DevicePartialOrd,
    {
        self.sort();
    }
}

#[crate::device]
#[track_caller]
fn chunks<T: Value, R>(start: *mut T, len: usize, size: usize, exact: bool) -> Runs<T, R> {
    assert!(size != 0, "chunk size must be non-zero");
    Runs {
        start,
        len,
        count: if exact { len / size } else { len.div_ceil(size) },
        size,
        step: size,
        borrow: PhantomData,
    }
}

#[library(declare)]
impl<T: Value, const N: usize> ArrayMethods<T, N> for [T; N] {
    fn map<U: Value>(self, mut function: impl FnMut(T) -> U) -> [U; N]
    where
        T: Copy,
    {
        std::array::from_fn(|k| function(self[k]))
    }
    fn each_ref(&self) -> [&T; N] {
        std::array::from_fn(|k| &self[k])
    }
}

/// A range that selects part of a slice.
#[library]
pub trait Part: Value + Sized {
    /// The start and the end within a slice of this length, unchecked.
    fn within(self, len: usize) -> (usize, usize);
}

macro_rules! parts {
    ($($range:ty: |$this:ident, $len:pat_param| $ends:expr;)*) => {$(
        #[library]
        impl Part for $range {
            fn within(self, $len: usize) -> (usize, usize) {
                let $this = self;
                $ends
            }
        }
    )*};
}
parts! {
    Range<usize>: |range, _| (range.start, range.end);
    RangeFrom<usize>: |range, len| (range.start, len);
    RangeTo<usize>: |range, _| (0, range.end);
    RangeFull: |_range, len| (0, len);
    Inclusive<usize>: |range, _| (range.start, range.end.saturating_add(1));
    RangeToInclusive<usize>: |range, _| (0, range.end.saturating_add(1));
}

#[crate::device]
#[track_caller]
fn checked_part(part: impl Part, len: usize) -> (usize, usize) {
    let (start, end) = part.within(len);
    assert!(start <= end && end <= len, "range {start}..{end} is outside an array of length {len}");
    (start, end - start)
}

#[library]
impl<T: Value, P: Part> Index<P> for [T] {
    type Output = [T];

    #[track_caller]
    fn index(&self, part: P) -> &[T] {
        let (start, len) = checked_part(part, self.len());
        // SAFETY: the part lies within `self`.
        unsafe { self.shared_start().wrapping_offset(start as isize).slice(len) }
    }
}

#[library]
impl<T: Value, P: Part> IndexMut<P> for [T] {
    #[track_caller]
    fn index_mut(&mut self, part: P) -> &mut [T] {
        let (start, len) = checked_part(part, self.len());
        // SAFETY: the part lies within `self`.
        unsafe { self.as_mut_ptr().wrapping_offset(start as isize).slice_mut(len) }
    }
}
