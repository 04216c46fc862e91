//! One-sided communication.

mod access;
mod lean;
mod synchronization;
mod windows;
