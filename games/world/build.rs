//! Compiles the wire format, with no need for `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=world.proto");
    prost_build::compile_fds(protox::compile(["world.proto"], ["."])?)?;
    Ok(())
}
