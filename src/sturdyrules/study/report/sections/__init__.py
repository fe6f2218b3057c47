"""One module for each section of the report. `build` gives None if it has nothing to say."""
