"""The package index: upload times, downloads and the date-filtering proxy."""
