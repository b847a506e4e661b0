@echo off
set "RODSENSE_PYTHON=python"
where /q py && set "RODSENSE_PYTHON=py"
%RODSENSE_PYTHON% "%~dp0install.py" %*
pause
