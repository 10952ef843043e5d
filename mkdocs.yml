site_name: dl4jax
site_dir: build/site
strict: true
use_directory_urls: false
hooks: [tools/manual.py]

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.tabs, navigation.sections, navigation.footer, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: teal}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: teal}

extra_css: [wide.css]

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
            docstring_section_style: list
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_root_full_path: false
            show_signature_annotations: true
            show_source: false

nav:
  - Home: index.md
  - Guides:
      - guides/first-steps.md
      - guides/dl4j-migration.md
      - guides/experiment.md
      - guides/paddle-migration.md
  - Reference:
      - Converting:
          - reference/dl4j.md
          - reference/java.md
          - reference/dl4j-data.md
          - reference/dl4j-calls.md
          - reference/verify.md
          - reference/differences.md
          - reference/paddle.md
          - reference/tensorflow.md
      - Models and training:
          - reference/zoo.md
          - reference/models.md
          - reference/data.md
          - reference/training.md
          - reference/scaling.md
      - Files and commands:
          - reference/command-line.md
          - reference/checkpoints.md
          - reference/export.md
  - Internals:
      - internals/architecture.md
      - internals/adding-a-layer.md
      - internals/performance.md
