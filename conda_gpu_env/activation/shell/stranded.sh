# shellcheck shell=sh
# Part of activate.sh: the variable $2 already holds $3, the text to add. Text that names the view is ours, and has lost
# its record: conda saves and later restores a variable that another environment sets. It must not pass for the user's.

case $3 in */views/v*) ;; *) return 0 ;; esac
case $_gpu_text in
"$3") _gpu_text='' ;;
"$3"[:\ ]*) _gpu_text=${_gpu_text#"$3"?} ;;
*" $3") _gpu_text=${_gpu_text%" $3"} ;;
esac
_gpu_more=${_gpu_text:+_GPU_ENV_BEFORE_$2=$_gpu_text}
