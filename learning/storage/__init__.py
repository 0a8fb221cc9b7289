"""Writing files safely: atomically, and arrays with a checksum."""
