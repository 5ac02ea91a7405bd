# bash completion for rdmastat(1)
# shellcheck shell=bash

# Device names come from the kernel or a saved tree and can hold anything, so they are matched
# as text: compgen -W would expand them.
_rdmastat_devices() {
	local cur=$1 root='' i path
	for ((i = 1; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == --root ]] || continue
		root=${COMP_WORDS[i + 1]}
		[[ $root == = ]] && root=${COMP_WORDS[i + 2]}
	done
	for path in "$root/sys/class/infiniband/$cur"*; do
		[[ -e $path ]] && COMPREPLY+=("$(printf %q "${path##*/}")")
	done
}

_rdmastat() {
	local cur=${COMP_WORDS[COMP_CWORD]} prev=${COMP_WORDS[COMP_CWORD - 1]} words=''
	COMPREPLY=()

	# bash splits --format=json into three words.
	if [[ $cur == = ]]; then
		cur=''
	elif [[ $prev == = ]]; then
		prev=${COMP_WORDS[COMP_CWORD - 2]}
	elif [[ $prev == --health || $prev == --gpu ]]; then
		prev='' # its value comes only after "="
	fi

	case $prev in
	-f | --format) words='table json putval graphite influx prometheus trace' ;;
	-g | --group-by) words='pid name user job pod namespace cgroup none' ;;
	--health) words='nagios drain' ;;
	--preset) words='all lean' ;;
	--source) words='auto sysfs' ;;
	--expect | --ignore-finding) ;;
	--gpu) words='nvml amdgpu atopgpud' ;;
	--group-devices) words='true false' ;;
	-d | --device | -x | --exclude-device)
		_rdmastat_devices "$cur"
		return 0
		;;
	-o | --output | --since | --config | --root)
		local kind=file
		[[ $prev == --root ]] && kind=directory
		compopt -o filenames 2>/dev/null
		mapfile -t COMPREPLY < <(compgen -A "$kind" -- "$cur")
		return 0
		;;
	-m | --metric | --exclude-metric | --hostname | --prefix | --max-groups) ;;
	--ignore-owner) ;;
	--qp-interval | --peak-interval | --slow-interval | --deadline) ;;
	*)
		words='--format --output --hostname --prefix --device --exclude-device --metric
			--exclude-metric --preset --group-by --group-devices --max-groups --qps
			--ignore-owner --packet-shares
			--qp-interval --gpu --top --peak-interval --deadline --root --source --check
			--health --expect --ignore-finding --since --slow-interval --debug --help
			--config --version'
		;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$cur")
}

complete -F _rdmastat rdmastat
