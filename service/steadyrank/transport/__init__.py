"""Operations over HTTP: the wire format, and the client of a service."""
