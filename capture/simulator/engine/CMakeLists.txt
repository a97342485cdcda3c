Python_add_library(_engine MODULE WITH_SOABI
    execute.c floats.c kernels.c layout.c machine.c memory.c module.c profile.c solo.c strands.c tracing.c watch.c)
find_package(Threads REQUIRED)
target_link_libraries(_engine PRIVATE Threads::Threads m)
# The same kernels for each set of vector instructions, for the engine to choose at run time.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(avx2_flags -mavx2)
    set(avx512_flags -mavx512vl -mavx512vbmi -mavx512bw -mavx512vpopcntdq)
    foreach(set avx2 avx512)
        add_library(engine_${set} OBJECT kernels.c)
        set_target_properties(engine_${set} PROPERTIES POSITION_INDEPENDENT_CODE ON)
        target_compile_options(engine_${set} PRIVATE ${${set}_flags})
        target_compile_definitions(engine_${set} PRIVATE KERNELS=${set}_kernels)
        target_link_libraries(_engine PRIVATE engine_${set})
    endforeach()
    target_compile_definitions(_engine PRIVATE WITH_AVX)
endif()

install(TARGETS _engine DESTINATION masklab/capture/simulator)
