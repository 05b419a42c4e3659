# CI runs this same file. The tools come from the environment that CONTRIBUTING.md sets up.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --force-exclude
        language: system
        types_or: [python, pyi]
      - id: ruff-format
        name: ruff format
        entry: ruff format --check
        language: system
        pass_filenames: false
      - id: clang-format
        name: clang-format
        entry: clang-format --dry-run --Werror
        language: system
        types: [c++]
      - id: deno-lint
        name: deno lint
        entry: deno lint
        language: system
        types: [javascript]
      - id: deno-format
        name: deno fmt
        entry: deno fmt --check --line-width 100
        language: system
        types: [javascript]
      - id: layers
        name: import layers
        entry: lint-imports --no-cache
        language: system
        files: ^python/|^pyproject.toml
        pass_filenames: false
      - id: mypy
        name: mypy
        entry: mypy
        language: system
        files: ^python/|^pyproject.toml
        pass_filenames: false
      - id: stubtest
        name: the kernel's stub
        entry: python -m mypy.stubtest costsweep._kernel --allowlist .ci/stubtest-allowlist
        language: system
        files: ^cpp/bindings/|_kernel.pyi
        pass_filenames: false
      - id: manual
        name: the manual
        entry: mkdocs build
        language: system
        files: \.md$|^python/|^docs/|^mkdocs.yml
        pass_filenames: false
