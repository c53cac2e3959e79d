//! Tests of the binary, one module for each topic. They share one program so that it is linked once.

#![cfg(unix)]

mod examples;
mod support;
