foreach(folder compiled configs requests traces results measurements)
  add_subdirectory(${folder})
endforeach()
