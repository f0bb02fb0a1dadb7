;;; SPDX-License-Identifier: GPL-2.0
;;; Collects once for each line of input, then prints its own account.

(defun now ()
  (multiple-value-bind (seconds nanoseconds) (sb-unix::clock-gettime 1)
    (+ (* seconds 1000000000) nanoseconds)))

(let ((since nil) (until nil) (pauses 0) (epoch nil) (never (sb-thread:make-semaphore)))
  (sb-thread:make-thread (lambda () (sb-thread:wait-on-semaphore never)))
  (format *error-output* "ready~%")
  (finish-output *error-output*)
  (loop for step from 1
        while (read-line *standard-input* nil)
        do (setf since (or since (now)) epoch sb-kernel::*gc-epoch*)
           (sb-ext:gc)
           (unless (eq epoch sb-kernel::*gc-epoch*) (incf pauses))
           (setf until (now))
           (format *error-output* "collected ~d~%" step)
           (finish-output *error-output*))
  (format t "{\"pid\": ~d, \"since_ns\": ~d, \"until_ns\": ~d, \"pauses\": ~d}~%"
          (sb-unix:unix-getpid) since until pauses)
  (finish-output)
  (sb-ext:exit :abort t :code 0))
