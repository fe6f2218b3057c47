"""The HTML report: `results` reads, `comparison` ranks, `sections` write and `page` renders."""
