"""The core: input, specs, the engine and the measures. It is the thin API over the kernel."""
