# What every target of the project has in common.

# Adds the sources in the given folders to a target; .cu files only where CUDA is built.
function(rowpart_add_folders target)
  foreach(folder IN LISTS ARGN)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c ${folder}/*.cc ${folder}/*.cu)
    if(NOT ROWPART_HAS_CUDA)
      list(FILTER sources EXCLUDE REGEX "\\.cu$")
    endif()
    target_sources(${target} PRIVATE ${sources})
  endforeach()
endfunction()

function(rowpart_configure target)
  set_target_properties(${target} PROPERTIES
    C_STANDARD 11 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF
    CXX_STANDARD 17 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF
    CUDA_STANDARD 17 CUDA_STANDARD_REQUIRED ON CUDA_RUNTIME_LIBRARY Static)
  target_compile_definitions(${target} PRIVATE ROWPART_HAS_CUDA=$<BOOL:${ROWPART_HAS_CUDA}>)

  # A fused multiply-add rounds once, so contraction would make the back ends disagree.
  set(host -ffp-contract=off -Wall -Wextra -Wshadow -Wpedantic)
  set(cuda --fmad=false --expt-relaxed-constexpr -Xfatbin=-compress-all
           -Xcompiler=-ffp-contract=off,-Wall,-Wextra)
  if(ROWPART_WERROR)
    list(APPEND host -Werror)
    list(APPEND cuda -Werror=all-warnings)
  endif()
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:C,CXX>:${host}>"
    "$<$<COMPILE_LANGUAGE:C>:-Wconversion;-Wno-sign-conversion;-Wmissing-prototypes>"
    "$<$<COMPILE_LANGUAGE:CUDA>:${cuda}>")
endfunction()
