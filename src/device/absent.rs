//! A build without the GPU path, in which there is never an adapter.

pub const NO_ADAPTER: &str = "this build has no GPU support; build without --no-default-features";

pub struct Adapter {
    pub name: String,
    pub is_software: bool,
    pub is_discrete: bool,
}

pub struct Card {
    pub name: String,
    pub is_discrete: bool,
    pub has_f64: bool,
}

pub fn adapters() -> &'static [Adapter] {
    &[]
}

impl Adapter {
    pub fn open(&self) -> Result<&Card, String> {
        Err(NO_ADAPTER.into())
    }
}
