# The settings of Zensical, which builds the manual.
site_name: weightkit
# Zensical builds only inside the project, and keeps its own cache in this folder.
site_dir: .cache/site
theme:
  font: false
  features: [content.code.copy, navigation.sections]
validation:
  invalid_links: true
  invalid_link_anchors: true
markdown_extensions: [pymdownx.highlight, pymdownx.superfences, tables]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            # The parser cannot see the constructors that attrs writes.
            docstring_options: {warn_unknown_params: false}
            filters: ["!^_"]
            heading_level: 3
            show_source: false
            show_root_heading: true
            show_root_full_path: false
            show_bases: false
nav:
  - index.md
  - tutorial.md
  - Using it:
      - does-transfer-help.md
      - audit.md
      - gradient-boosting.md
      - fairness.md
      - independent-rows.md
      - command-line.md
      - tables.md
      - diagnostics.md
      - migrating.md
  - Studying it:
      - ablations.md
      - many-tasks.md
      - bench.md
  - Extending it:
      - concepts.md
      - composing.md
      - rules.md
      - write-a-rule.md
      - judge-a-rule.md
      - your-own-loop.md
      - callbacks.md
      - estimators.md
      - plugins.md
      - scheme-files.md
  - Evidence:
      - accuracy.md
      - benchmarks.md
      - findings.md
      - algorithms.md
      - reproduction.md
  - Reference:
      - api.md
      - limits.md
      - glossary.md
      - datasets.md
      - changelog.md
      - compatibility.md
      - contributing.md
