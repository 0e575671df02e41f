"""The pages of `memd ui`, served by a client of the socket."""
