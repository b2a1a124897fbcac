//! The methods of `Option`, `Result` and `bool`.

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
    fn as_ref(&self) -> Option<&T> {
        if let Some(value) = self { Some(value) } else { None }
    }
}

#[library(declare)]
impl<T: Value + Copy> OptionRefMethods<T> for Option<&T> {
    fn copied(self) -> Option<T> {
        Some(*self?)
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
