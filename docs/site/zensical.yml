# Zensical's settings. build.py adds the navigation, and paths start from build/manual.
site_name: Callboard
docs_dir: pages
site_dir: site

theme:
  font: false # The theme's own fonts would be loaded from the internet.
  features:
    - content.code.copy
    - navigation.footer
    - search.highlight
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }

validation:
  invalid_links: true
  invalid_link_anchors: true

# Only what GitHub renders too.
markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [../../core, ../../plugins]
          options:
            docstring_section_style: list
            filters: ["!^_", "!^model_(config|post_init)$"]
            heading_level: 3
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_if_no_docstring: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            signature_crossrefs: true
