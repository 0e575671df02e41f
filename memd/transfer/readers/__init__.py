"""One module for each format that `memd import` reads. `formats` lists them."""
