# Open MPI's settings for more ranks than cores, on one machine, as any user. Others ignore them.
set(mpi_environment
    OMPI_ALLOW_RUN_AS_ROOT=1
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_rmaps_base_oversubscribe=1
    PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    OMPI_MCA_hwloc_base_binding_policy=none
    OMPI_MCA_mpi_yield_when_idle=1
    OMPI_MCA_oob_tcp_if_include=lo
    OMPI_MCA_pml=ob1
    OMPI_MCA_btl=self,vader
    OMPI_MCA_btl_vader_single_copy_mechanism=none)

# add_mpi_test(NAME RANKS COMMAND...)
function(add_mpi_test name ranks)
  lanefold_add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${ARGN})
  # One at a time, so that each finds the kernels that the last has compiled.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${mpi_environment}" RESOURCE_LOCK mpi)
endfunction()
