"""Operations that fetch a plan and a matrix, hand `analysis` to workers, and store batches."""
