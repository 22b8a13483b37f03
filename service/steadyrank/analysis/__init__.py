"""Operations: the store and the measures together, giving result tables."""
