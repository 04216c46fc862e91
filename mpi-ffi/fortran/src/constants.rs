//! The constants of MPICH's ABI, from the tables of the C interface.

#![allow(dead_code, reason = "the shims need few of them")]

use std::ffi::c_int;

const ABSENT: i64 = 0;

macro_rules! constants {
    (address; $($name:ident: $type:literal = $mpich:expr, $standard:expr;)*) => {
        $(pub const $name: usize = { let value: i64 = $mpich; value as usize };)*
    };
    ($type:ident $(, $list:ident: $enum:ident)?;
     $($name:ident $(as $variant:ident)? = $mpich:expr, $standard:expr;)*) => {
        $(pub const $name: c_int = { let value: i64 = $mpich; value as c_int };)*
    };
}

macro_rules! groups {
    ($([$($type:tt)*] { $($entries:tt)* })*) => { $(constants! { $($type)*; $($entries)* })* };
}

include!("tables/integers.rs");
include!("tables/addresses.rs");
