//! The `unbraid` program.

use std::env;
use std::process::ExitCode;

fn main() -> ExitCode {
    unbraid_cli::main(env::args_os(), env::current_exe().ok()).into()
}
