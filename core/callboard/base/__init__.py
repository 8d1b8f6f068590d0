"""What every other part stands on: errors, limits, settings, trust and lenient file reading."""
