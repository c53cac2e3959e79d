//! Tests of the binary, one module for each topic. They share one program so that it is linked once.

#![cfg(unix)]

mod action;
mod checks;
mod deploy;
mod documents;
mod examples;
mod history;
mod html;
mod judging;
mod library;
mod own_skill;
mod packs;
mod project;
mod providers;
mod repeats;
mod replies;
mod reports;
mod reuse;
mod support;
mod verdict;
