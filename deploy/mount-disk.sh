#!/usr/bin/env bash
# mount-disk.sh FOLDER OWNER: mount the head's data disk, and format it first if it is blank.
set -euo pipefail
folder=$1 owner=$2 label=streamer
mountpoint -q "$folder" && exit 0
if ! blkid -L "$label" >/dev/null; then
  blank=()
  for disk in $(lsblk --nodeps --noheadings --paths --output NAME,TYPE | awk '$2 == "disk" {print $1}'); do
    blkid --probe "$disk" >/dev/null || blank+=("$disk")
  done
  if ((${#blank[@]} != 1)); then
    echo "expected a disk labelled $label or one blank disk, and found ${#blank[@]} blank ones" >&2
    exit 1
  fi
  mkfs.ext4 -q -L "$label" "${blank[0]}"
fi
mkdir -p "$folder"
grep -q "^LABEL=$label " /etc/fstab || echo "LABEL=$label $folder ext4 defaults,nofail 0 2" >>/etc/fstab
mount "$folder"
chown "$owner" "$folder"
