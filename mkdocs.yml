site_name: costsweep
site_description: Choose a binary classifier and its threshold from what mistakes cost
strict: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
exclude_docs: "*.py"
hooks: [docs/build_hooks.py]
watch: [README.md, CONTRIBUTING.md, CHANGELOG.md, python]

theme:
  name: material
  font: false
  features: [navigation.footer, navigation.indexes, navigation.sections]
  palette:
    primary: blue grey

extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            extensions: ["docs/build_hooks.py:FinishedDocstrings"]
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_", "^__call__$"]
            members_order: source
            separate_signature: true
            show_bases: false
            show_labels: false
            show_overloads: false
            show_root_heading: true
            show_source: false
            line_length: 80

nav:
  - Start: index.md
  - Guide: guide.md
  - Jobs:
      - choose.md
      - threshold.md
      - search.md
      - Streams: streams.md
      - deploy.md
      - watch.md
      - benchmark.md
  - Reference:
      - measures.md
      - gallery.md
      - command.md
      - files.md
      - glossary.md
      - Integrations: integrations.md
      - training.md
      - recipes.md
      - dask.md
  - API:
      - api/index.md
      - api/scenarios.md
      - api/evaluating.md
      - api/scores.md
      - api/deciding.md
      - api/comparing.md
      - api/pictures.md
      - api/integrations.md
      - input.md
  - Background:
      - performance.md
      - methods.md
      - studies.md
      - architecture.md
      - contributing.md
      - changelog.md
