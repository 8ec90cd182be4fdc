set(MODULE_PYTHON_SCRIPTS
  MamaMia.py
  MamaMiaSlicer/__init__.py
  MamaMiaSlicer/driver.py
  MamaMiaSlicer/panel/__init__.py
  MamaMiaSlicer/panel/agreement.py
  MamaMiaSlicer/panel/case_list.py
  MamaMiaSlicer/panel/correct.py
  MamaMiaSlicer/panel/exam.py
  MamaMiaSlicer/panel/export.py
  MamaMiaSlicer/panel/model_manager.py
  MamaMiaSlicer/panel/panel.py
  MamaMiaSlicer/panel/pickers.py
  MamaMiaSlicer/panel/questions.py
  MamaMiaSlicer/panel/results.py
  MamaMiaSlicer/panel/section.py
  MamaMiaSlicer/panel/segment.py
  MamaMiaSlicer/panel/settings.py
  MamaMiaSlicer/panel/setup.py
  MamaMiaSlicer/panel/status.py
  MamaMiaSlicer/panel/views.py
  MamaMiaSlicer/panel/worklist.py
  MamaMiaSlicer/runtime.py
  MamaMiaSlicer/scene/__init__.py
  MamaMiaSlicer/scene/annotations.py
  MamaMiaSlicer/scene/case.py
  MamaMiaSlicer/scene/choices.py
  MamaMiaSlicer/scene/closing.py
  MamaMiaSlicer/scene/extras.py
  MamaMiaSlicer/scene/frames.py
  MamaMiaSlicer/scene/hints.py
  MamaMiaSlicer/scene/labelmaps.py
  MamaMiaSlicer/scene/mask.py
  MamaMiaSlicer/scene/opening.py
  MamaMiaSlicer/scene/sources.py
  MamaMiaSlicer/scene/uncertainty.py
  MamaMiaSlicer/scene/volumes.py
  MamaMiaSlicer/selftest.py
  MamaMiaSlicer/session/__init__.py
  MamaMiaSlicer/session/activity.py
  MamaMiaSlicer/session/drawing.py
  MamaMiaSlicer/session/exporting.py
  MamaMiaSlicer/session/follower.py
  MamaMiaSlicer/session/reviewing.py
  MamaMiaSlicer/session/run.py
  MamaMiaSlicer/session/session.py
  MamaMiaSlicer/startup.py
  MamaMiaSlicer/workers.py
  )

slicerMacroBuildScriptedModule(
  NAME MamaMia
  SCRIPTS ${MODULE_PYTHON_SCRIPTS}
  WITH_GENERIC_TESTS
  )

if(BUILD_TESTING)
  # The self-test needs a worker: MAMAMIA_WORKER, or a mamamia on the PATH.
  slicer_add_python_unittest(SCRIPT ${CMAKE_BINARY_DIR}/${Slicer_QTSCRIPTEDMODULES_LIB_DIR}/MamaMia.py)
endif()
