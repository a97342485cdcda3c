Python_add_library(_kernels MODULE WITH_SOABI
    module.c table.c accumulate.c reals.c avx2_powers.c avx512_powers.c classes.c welch.c fingerprints.c
    products.c avx2_dots.c avx2_pairs.c byte_pairs.c multivariate.c gram.c)
# Exact sums rely on each floating-point operation being rounded as written.
target_compile_options(_kernels PRIVATE -ffp-contract=off -fno-math-errno)
# Packing their short chains of doubles into vectors only stalls on the stack.
set_source_files_properties(table.c welch.c multivariate.c PROPERTIES COMPILE_OPTIONS -fno-tree-vectorize)
target_link_libraries(_kernels PRIVATE m)
install(TARGETS _kernels DESTINATION masklab/analysis)
