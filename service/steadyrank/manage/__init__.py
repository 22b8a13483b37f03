"""Operations that change or list what a store holds: runs, experiments, data sets, modules and tokens."""
