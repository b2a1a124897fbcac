//! The methods of `Option`, `Result`, `Ordering` and `bool`, and the `?` operator.

use std::cmp::Ordering;

use granum_macros::library;

use crate::types::Value;

#[library(declare)]
impl<T: Value> OptionMethods<T> for Option<T> {
    fn into_option(self) -> Option<T> {
        self
    }
    fn is_some(&self) -> bool {
        matches!(self, Some(_))
    }
    fn is_none(&self) -> bool {
        matches!(self, None)
    }
    fn is_some_and(self, test: impl FnOnce(T) -> bool) -> bool {
        self.map_or(false, test)
    }
    #[track_caller]
    fn unwrap(self) -> T {
        self.expect("called `Option::unwrap()` on a `None` value")
    }
    fn unwrap_or(self, default: T) -> T {
        if let Some(value) = self { value } else { default }
    }
    fn unwrap_or_else(self, default: impl FnOnce() -> T) -> T {
        if let Some(value) = self { value } else { default() }
    }
    fn map<U: Value>(self, function: impl FnOnce(T) -> U) -> Option<U> {
        Some(function(self?))
    }
    fn map_or<U: Value>(self, default: U, function: impl FnOnce(T) -> U) -> U {
        if let Some(value) = self { function(value) } else { default }
    }
    fn and_then<U: Value>(self, function: impl FnOnce(T) -> Option<U>) -> Option<U> {
        function(self?)
    }
    fn filter(self, test: impl FnOnce(&T) -> bool) -> Option<T> {
        let value = self?;
        if test(&value) { Some(value) } else { None }
    }
    fn or(self, other: Option<T>) -> Option<T> {
        if self.is_some() { self } else { other }
    }
    fn or_else(self, other: impl FnOnce() -> Option<T>) -> Option<T> {
        if self.is_some() { self } else { other() }
    }
    fn is_none_or(self, test: impl FnOnce(T) -> bool) -> bool {
        self.map_or(true, test)
    }
    fn unwrap_or_default(self) -> T
    where
        T: crate::ops::DeviceDefault,
    {
        self.unwrap_or_else(T::default)
    }
    fn ok_or<E: Value>(self, error: E) -> Result<T, E> {
        if let Some(value) = self { Ok(value) } else { Err(error) }
    }
    fn take(&mut self) -> Option<T>
    where
        T: Copy,
    {
        std::mem::replace(self, None)
    }
    fn as_mut(&mut self) -> Option<&mut T> {
        if let Some(value) = self { Some(value) } else { None }
    }
    fn as_ref(&self) -> Option<&T> {
        if let Some(value) = self { Some(value) } else { None }
    }
}

#[library(declare)]
impl<T: Value + Copy> OptionRefMethods<T> for Option<&T> {
    fn copied(self) -> Option<T> {
        if let Some(value) = self { Some(*value) } else { None }
    }
}

#[library(declare)]
impl<T: Value, E: Value> ResultMethods<T, E> for Result<T, E> {
    fn into_option(self) -> Option<T> {
        self.ok()
    }
    fn ok(self) -> Option<T> {
        if let Ok(value) = self { Some(value) } else { None }
    }
    fn is_ok(&self) -> bool {
        matches!(self, Ok(_))
    }
    fn is_err(&self) -> bool {
        matches!(self, Err(_))
    }
    #[track_caller]
    fn unwrap(self) -> T {
        self.expect("called `Result::unwrap()` on an `Err` value")
    }
    fn unwrap_or(self, default: T) -> T {
        self.ok().unwrap_or(default)
    }
    fn map<U: Value>(self, function: impl FnOnce(T) -> U) -> Result<U, E> {
        Ok(function(self?))
    }
    fn and_then<U: Value>(self, function: impl FnOnce(T) -> Result<U, E>) -> Result<U, E> {
        function(self?)
    }
    fn map_err<F: Value>(self, function: impl FnOnce(E) -> F) -> Result<T, F> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => Err(function(error)),
        }
    }
}

#[library(declare)]
impl BoolMethods for bool {
    fn then_some<T: Value>(self, value: T) -> Option<T> {
        if self { Some(value) } else { None }
    }
    fn then<T: Value>(self, value: impl FnOnce() -> T) -> Option<T> {
        if self { Some(value()) } else { None }
    }
}

#[library(declare)]
impl OrderingMethods for Ordering {
    fn is_lt(self) -> bool {
        self == Ordering::Less
    }
    fn is_eq(self) -> bool {
        self == Ordering::Equal
    }
    fn is_gt(self) -> bool {
        self == Ordering::Greater
    }
    fn reverse(self) -> Ordering {
        0.cmp(&(self as i8))
    }
    fn then(self, other: Ordering) -> Ordering {
        if self.is_eq() { other } else { self }
    }
}

/// What `?` applies to.
#[library]
#[diagnostic::on_unimplemented(message = "`?` needs an `Option` or a `Result`, not `{Self}`")]
pub trait Attempt: Value + Sized {
    type Output: Value;
    type Residual: Value;

    fn branch(self) -> Result<Self::Output, Self::Residual>;
}

/// What a function returns when `?` meets the residual `R`.
#[library]
#[diagnostic::on_unimplemented(
    message = "this `?` cannot return from a function that gives `{Self}`",
    note = "the function must give an `Option` for an `Option`, or a `Result` with the same error type for a `Result`"
)]
pub trait Failure<R>: Value + Sized {
    fn fail(residual: R) -> Self;
}

#[library]
impl<T: Value> Attempt for Option<T> {
    type Output = T;
    type Residual = ();

    fn branch(self) -> Result<T, ()> {
        self.ok_or(())
    }
}

#[library]
impl<T: Value> Failure<()> for Option<T> {
    fn fail(_: ()) -> Self {
        None
    }
}

#[library]
impl<T: Value, E: Value> Attempt for Result<T, E> {
    type Output = T;
    type Residual = (E,);

    fn branch(self) -> Result<T, (E,)> {
        self.map_err(|error| (error,))
    }
}

#[library]
impl<T: Value, E: Value> Failure<(E,)> for Result<T, E> {
    fn fail(residual: (E,)) -> Self {
        Err(residual.0)
    }
}
