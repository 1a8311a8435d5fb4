foreach(folder compiled configs requests traces measurements)
  add_subdirectory(${folder})
endforeach()
