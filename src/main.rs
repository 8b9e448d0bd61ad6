/// It keeps freed memory and asks for huge pages, which spares large matrices and grids most page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // On a machine with no desktop, Mesa's device-selection layer prints errors about not finding one.
    if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread has started.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    pinnwave::cli::main()
}
