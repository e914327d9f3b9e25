//! The `chartpatch` command.

fn main() -> std::process::ExitCode {
    chartpatch::main()
}
