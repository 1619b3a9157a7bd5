#!/usr/bin/env bash
# Runs a shell command on a CPU that Bochs emulates, prints its output and exits with its status.
#   emulate.sh PACKAGES MODEL SECONDS COMMAND PROGRAM...
# Bochs emulates a whole PC, so this boots the kernel in PACKAGES with the PROGRAMs on its path.
set -euo pipefail
packages=$1 model=$2 seconds=$3 command=$4
shift 4
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

mkdir -p "$work"/root/{bin,dev,proc,sys,tmp} "$work/disc"
cp "$(find "$packages" -type f -path '*/bin/busybox')" "$@" "$work/root/bin"
for program in "$@"; do ldd "$program"; done | grep -o '/[^ ]*' | sort -u |
  xargs cp --dereference --parents --target-directory "$work/root"
printf '%s\n' "$command" >"$work/root/command"
# The kernel's own messages go to the first serial port.
cat >"$work/root/init" <<'END'
#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t devtmpfs dev /dev
mount -t proc proc /proc
mount -t sysfs sys /sys
stty -F /dev/ttyS1 115200 raw
sh /command >/dev/ttyS1 2>&1
echo $? >/dev/ttyS2
END
chmod +x "$work/root/init"

cp "$(printf '%s\n' "$packages"/boot/vmlinuz-* | sort -V | tail -1)" "$work/disc/linux"
cp "$packages"/usr/lib/{ISOLINUX/isolinux.bin,syslinux/modules/bios/ldlinux.c32} "$work/disc"
cd "$work"
(cd root && find . | bin/busybox cpio -o -H newc -R 0:0) >disc/initrd
# Bochs 2.7 misreports the compacted XSAVE area and PKU's part of it, and Linux would turn AVX off.
# When init ends the kernel panics and forces a triple fault, and that stops Bochs.
cat >disc/isolinux.cfg <<'END'
default linux initrd=initrd console=ttyS0,115200 quiet clearcpuid=xsaves,xsavec,pku panic=-1 reboot=triple mitigations=off cryptomgr.notests
END
genisoimage -quiet -o disc.iso -b isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table disc

cat >bochsrc <<END
cpu: model=$model, ips=100000000, reset_on_triple_fault=0
memory: guest=1024, host=1024
romimage: file=/usr/share/bochs/BIOS-bochs-latest, options=fastboot
vgaromimage: file=/usr/share/bochs/VGABIOS-lgpl-latest
display_library: term
sound: driver=dummy
speaker: enabled=0
ata0-master: type=cdrom, path=disc.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=console
com2: enabled=1, mode=file, dev=output
com3: enabled=1, mode=file, dev=status
log: log
info: action=ignore
error: action=ignore
panic: action=fatal
END
touch console output status
echo continue >debugger
# Bochs always ends with an error, so only the status that the guest wrote counts.
TERM=dumb timeout --foreground --signal KILL "$seconds" bochs-bin -q -f bochsrc -rc debugger </dev/null >screen 2>&1 || true
cat output
status=$(tr -d '\r' <status)
if [[ -z $status ]]; then
  tail -n 15 log console >&2
  echo "The emulated $model did not finish: it stopped, or hung for $seconds seconds" >&2
  exit 1
fi
exit "$status"
