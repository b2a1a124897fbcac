# The Kokkos peer for the execution space PEER_SPACE, Cuda or OpenMP. A Kokkos without that space builds nothing.
cmake_minimum_required(VERSION 3.20)
project(kokkos_peer LANGUAGES CXX)
find_package(Kokkos REQUIRED)

string(TOUPPER "${PEER_SPACE}" device)
if(device IN_LIST Kokkos_DEVICES)
  add_executable(peer main.cpp)
  target_compile_definitions(peer PRIVATE PEER_SPACE=${PEER_SPACE})
  target_link_libraries(peer PRIVATE Kokkos::kokkos)
endif()
