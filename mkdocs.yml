site_name: dl4jax
site_dir: build/site
strict: true
use_directory_urls: false
hooks: [tools/manual.py]

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.tabs, navigation.footer, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: teal}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: teal}

markdown_extensions: [tables, pymdownx.highlight, pymdownx.superfences, toc: {permalink: true}]

validation: {anchors: warn, omitted_files: warn}

plugins:
  - search
  - mkdocs-jupyter: {include: ["*.ipynb"], cache: false, include_requirejs: false, custom_mathjax_url: ""}
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [tools/docstrings.py]
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            heading_level: 2
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_root_full_path: false
            show_signature_annotations: true
            show_source: false

nav:
  - Home: index.md
  - Reference:
      - dl4j.md
      - dl4j-data.md
      - java.md
      - dl4j-zoo.md
      - dl4j-calls.md
      - differences.md
      - verify.md
      - paddle.md
      - tensorflow.md
      - training.md
      - training-tools.md
      - raw-data.md
      - zoo.md
      - layers.md
      - generation.md
      - checkpoints.md
      - scaling.md
      - export.md
      - tensorboard.md
      - command-line.md
      - data.md
  - Internals:
      - architecture.md
      - adding-a-layer.md
      - performance.md
