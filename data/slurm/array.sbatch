#!/bin/bash
# One scan for each task of an array. A task survives preemption and its time limit:
#   sbatch --array=1-$(wc -l <scans.txt) array.sbatch settings.cfg scans.txt images
# scans.txt names one events file a line, as seen from the working folder.
#SBATCH --job-name=petrel
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --time=1:00:00
#SBATCH --requeue
#SBATCH --signal=B:USR1@60
#SBATCH --open-mode=append
set -u
settings=$1 list=$2 images=$3
events=$(sed -n "${SLURM_ARRAY_TASK_ID}{s/\r$//;p}" "$list")
mkdir -p "$images"

# In the background, or the shell would hold its signals back until the program ends.
petrel recon "$settings" --events "$events" -o "$images/{}.h5" --resume &
trap 'out_of_time=1; kill -USR1 $!' USR1
trap 'kill -TERM $!' TERM
while wait $!; status=$?; kill -0 $! 2>/dev/null; do :; done

# Slurm requeues a preempted job by itself, and one that was canceled must stay so.
if [ "$status" -eq 75 ] && [ -n "${out_of_time:-}" ]; then
    scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
fi
exit "$status"
