"""The bundled experiments: one YAML spec for each figure or table."""
