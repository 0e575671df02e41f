"""What all methods share: their declaration, parameter types, validation and the redaction of secrets."""
