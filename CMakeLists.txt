cmake_minimum_required(VERSION 3.28.0...3.28.0 FATAL_ERROR)

project(MamaMia)

#-----------------------------------------------------------------------------
# Extension meta-information
set(MamaMia_REPOSITORY "https://www.example.com/SlicerMamaMia" CACHE STRING "Where the repository is published")
set(EXTENSION_HOMEPAGE "${MamaMia_REPOSITORY}")
set(EXTENSION_CONTRIBUTORS "The MamaMia maintainers")
set(EXTENSION_DESCRIPTION "Segments breast tumours in DCE-MRI, measures them and estimates treatment response. For research only.")
set(EXTENSION_ICONURL "${MamaMia_REPOSITORY}/raw/main/Resources/Icons/MamaMia.png")
set(EXTENSION_SCREENSHOTURLS "${MamaMia_REPOSITORY}/raw/main/docs/images/result.png")
set(EXTENSION_DEPENDS "NA")

#-----------------------------------------------------------------------------
# Extension dependencies
find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

#-----------------------------------------------------------------------------
# Extension modules
add_subdirectory(MamaMia)

#-----------------------------------------------------------------------------
# The library and the resources, which are installed beside the module
set(LIBRARY_SCRIPTS
  MamaMiaLib/__init__.py
  MamaMiaLib/__main__.py
  MamaMiaLib/analysis/__init__.py
  MamaMiaLib/analysis/choice.py
  MamaMiaLib/analysis/given_mask.py
  MamaMiaLib/analysis/masking.py
  MamaMiaLib/analysis/options.py
  MamaMiaLib/analysis/pipeline.py
  MamaMiaLib/analysis/response.py
  MamaMiaLib/cli/__init__.py
  MamaMiaLib/cli/analysis.py
  MamaMiaLib/cli/arguments.py
  MamaMiaLib/cli/doctor.py
  MamaMiaLib/cli/exams.py
  MamaMiaLib/cli/models.py
  MamaMiaLib/cli/tables.py
  MamaMiaLib/cli/terminal.py
  MamaMiaLib/cli/training.py
  MamaMiaLib/clinical/__init__.py
  MamaMiaLib/clinical/sheets.py
  MamaMiaLib/clinical/table.py
  MamaMiaLib/clinical/values.py
  MamaMiaLib/errors.py
  MamaMiaLib/exam/__init__.py
  MamaMiaLib/exam/anatomy.py
  MamaMiaLib/exam/breast_box.py
  MamaMiaLib/exam/dicom/__init__.py
  MamaMiaLib/exam/dicom/attributes.py
  MamaMiaLib/exam/dicom/candidates.py
  MamaMiaLib/exam/dicom/derived.py
  MamaMiaLib/exam/dicom/frames.py
  MamaMiaLib/exam/dicom/ordering.py
  MamaMiaLib/exam/dicom/phases.py
  MamaMiaLib/exam/dicom/pixels.py
  MamaMiaLib/exam/dicom/protocols.py
  MamaMiaLib/exam/dicom/scanning.py
  MamaMiaLib/exam/dicom/selection.py
  MamaMiaLib/exam/dicom/stacks.py
  MamaMiaLib/exam/enhancement.py
  MamaMiaLib/exam/exam.py
  MamaMiaLib/exam/image_files.py
  MamaMiaLib/exam/motion.py
  MamaMiaLib/exam/reading.py
  MamaMiaLib/exam/writing.py
  MamaMiaLib/export/__init__.py
  MamaMiaLib/export/dicom/__init__.py
  MamaMiaLib/export/dicom/codes.py
  MamaMiaLib/export/dicom/measurements.py
  MamaMiaLib/export/dicom/segmentation.py
  MamaMiaLib/export/dicom/sources.py
  MamaMiaLib/export/figures.py
  MamaMiaLib/export/folder.py
  MamaMiaLib/export/formats.py
  MamaMiaLib/export/report.py
  MamaMiaLib/export/result.py
  MamaMiaLib/export/seg_nrrd.py
  MamaMiaLib/export/terminology.py
  MamaMiaLib/export/wording.py
  MamaMiaLib/files.py
  MamaMiaLib/imaging/__init__.py
  MamaMiaLib/imaging/box.py
  MamaMiaLib/imaging/grid.py
  MamaMiaLib/imaging/io.py
  MamaMiaLib/imaging/nifti.py
  MamaMiaLib/imaging/orientation.py
  MamaMiaLib/imaging/volume.py
  MamaMiaLib/importing/__init__.py
  MamaMiaLib/importing/classifiers.py
  MamaMiaLib/importing/download.py
  MamaMiaLib/importing/installation.py
  MamaMiaLib/importing/nnunet.py
  MamaMiaLib/importing/plans.py
  MamaMiaLib/lesions/__init__.py
  MamaMiaLib/lesions/findings.py
  MamaMiaLib/lesions/kinetics.py
  MamaMiaLib/lesions/labels.py
  MamaMiaLib/lesions/size.py
  MamaMiaLib/lesions/timing.py
  MamaMiaLib/models/__init__.py
  MamaMiaLib/models/card.py
  MamaMiaLib/models/catalogue.py
  MamaMiaLib/models/inputs.py
  MamaMiaLib/models/listing.py
  MamaMiaLib/models/model.py
  MamaMiaLib/models/store.py
  MamaMiaLib/networks/__init__.py
  MamaMiaLib/networks/devices.py
  MamaMiaLib/networks/instance_norm.py
  MamaMiaLib/networks/joins.py
  MamaMiaLib/networks/lean.py
  MamaMiaLib/networks/members.py
  MamaMiaLib/networks/memory.py
  MamaMiaLib/networks/mirrors.py
  MamaMiaLib/networks/runners.py
  MamaMiaLib/networks/slabs.py
  MamaMiaLib/networks/unet.py
  MamaMiaLib/networks/video.py
  MamaMiaLib/networks/weights.py
  MamaMiaLib/networks/winograd.py
  MamaMiaLib/pcr/__init__.py
  MamaMiaLib/pcr/crop.py
  MamaMiaLib/pcr/ensemble.py
  MamaMiaLib/pcr/estimate.py
  MamaMiaLib/pcr/receptors.py
  MamaMiaLib/phantom/__init__.py
  MamaMiaLib/phantom/body.py
  MamaMiaLib/phantom/dicom.py
  MamaMiaLib/phantom/fields.py
  MamaMiaLib/phantom/generator.py
  MamaMiaLib/phantom/lesion.py
  MamaMiaLib/phantom/marker.py
  MamaMiaLib/phantom/tissue.py
  MamaMiaLib/phantom/writing.py
  MamaMiaLib/progress.py
  MamaMiaLib/provenance.py
  MamaMiaLib/resources.py
  MamaMiaLib/segmentation/__init__.py
  MamaMiaLib/segmentation/bodies.py
  MamaMiaLib/segmentation/doubt.py
  MamaMiaLib/segmentation/engine.py
  MamaMiaLib/segmentation/evidence.py
  MamaMiaLib/segmentation/forecast.py
  MamaMiaLib/segmentation/growing.py
  MamaMiaLib/segmentation/layout.py
  MamaMiaLib/segmentation/preprocessing.py
  MamaMiaLib/segmentation/resampling.py
  MamaMiaLib/segmentation/schedule.py
  MamaMiaLib/segmentation/search.py
  MamaMiaLib/segmentation/tally.py
  MamaMiaLib/segmentation/tiles.py
  MamaMiaLib/segmentation/uncertainty.py
  MamaMiaLib/training/__init__.py
  MamaMiaLib/training/demo_classifier.py
  MamaMiaLib/training/demo_plans.py
  MamaMiaLib/training/demo_segmenter.py
  MamaMiaLib/training/receptor_rates.py
  MamaMiaLib/training/statistics.py
  MamaMiaLib/validation.py
  MamaMiaLib/worker/__init__.py
  MamaMiaLib/worker/client.py
  MamaMiaLib/worker/connection.py
  MamaMiaLib/worker/environment.py
  MamaMiaLib/worker/jobs.py
  MamaMiaLib/worker/launch.py
  MamaMiaLib/worker/messages.py
  MamaMiaLib/worker/model_jobs.py
  MamaMiaLib/worker/server.py
  )

set(LIBRARY_RESOURCES
  pyproject.toml
  MamaMiaLib/export/report.html.jinja
  Resources/Icons/MamaMia.png
  Resources/Icons/Phantom.png
  Resources/Models/catalogue.json
  Resources/Models/demo/dataset.json
  Resources/Models/demo/fold_0/checkpoint_final.pth
  Resources/Models/demo/fold_1/checkpoint_final.pth
  Resources/Models/demo/fold_2/checkpoint_final.pth
  Resources/Models/demo/fold_3/checkpoint_final.pth
  Resources/Models/demo/fold_4/checkpoint_final.pth
  Resources/Models/demo/model.json
  Resources/Models/demo/plans.json
  Resources/Models/demo-pcr/model.json
  Resources/Models/demo-pcr/trial_demo_fold_1/best_model.pth
  Resources/Models/demo-pcr/trial_demo_fold_1/config.json
  Resources/Models/demo-pcr/trial_demo_fold_2/best_model.pth
  Resources/Models/demo-pcr/trial_demo_fold_2/config.json
  Resources/Models/demo-pcr/trial_demo_fold_3/best_model.pth
  Resources/Models/demo-pcr/trial_demo_fold_3/config.json
  Resources/Models/demo-pcr/trial_demo_fold_4/best_model.pth
  Resources/Models/demo-pcr/trial_demo_fold_4/config.json
  Resources/Models/demo-pcr/trial_demo_fold_5/best_model.pth
  Resources/Models/demo-pcr/trial_demo_fold_5/config.json
  Resources/Models/receptor_rates.json
  Resources/UI/MamaMia.ui
  Resources/UI/Models.ui
  )

ctkMacroCompilePythonScript(
  TARGET_NAME MamaMiaLib
  SCRIPTS "${LIBRARY_SCRIPTS}"
  RESOURCES "${LIBRARY_RESOURCES}"
  DESTINATION_DIR ${CMAKE_BINARY_DIR}/${Slicer_QTSCRIPTEDMODULES_LIB_DIR}
  INSTALL_DIR ${Slicer_INSTALL_QTSCRIPTEDMODULES_LIB_DIR}
  NO_INSTALL_SUBDIR
  )

#-----------------------------------------------------------------------------
include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
