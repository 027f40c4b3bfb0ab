! A Fortran program that takes statistics of a field over time, through lanefold's C interface.
module lanefold
  use iso_c_binding
  implicit none

  interface
    integer(c_int) function lanefold_stream_create(device, stream) bind(c)
      import
      character(kind=c_char), intent(in) :: device(*)
      type(c_ptr), intent(out) :: stream
    end function
    integer(c_int) function lanefold_view(device, dtype, data, rank, shape, strides, view) bind(c)
      import
      character(kind=c_char), intent(in) :: device(*), dtype(*)
      type(c_ptr), value :: data
      integer(c_size_t), value :: rank
      integer(c_int64_t), intent(in) :: shape(*), strides(*)
      type(c_ptr), intent(out) :: view
    end function
    integer(c_int) function lanefold_call(name, count, operands, options, made) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_size_t), value :: count
      type(c_ptr), intent(in) :: operands(*)
      type(c_ptr), value :: options
      type(c_ptr), intent(out) :: made
    end function
    integer(c_int) function lanefold_accumulator_create(seen) bind(c)
      import
      type(c_ptr), intent(out) :: seen
    end function
    integer(c_int) function lanefold_accumulator_update(seen, stream, count, results) bind(c)
      import
      type(c_ptr), value :: seen, stream
      integer(c_size_t), value :: count
      type(c_ptr), intent(in) :: results(*)
    end function
    integer(c_int) function lanefold_accumulator_results(seen, count, results) bind(c)
      import
      type(c_ptr), value :: seen
      integer(c_size_t), value :: count
      type(c_ptr), intent(out) :: results(*)
    end function
    integer(c_int) function lanefold_read(stream, count, results, arrays) bind(c)
      import
      type(c_ptr), value :: stream
      integer(c_size_t), value :: count
      type(c_ptr), intent(in) :: results(*)
      type(c_ptr), intent(out) :: arrays(*)
    end function
    integer(c_int) function lanefold_array_item(array, dtype, item) bind(c)
      import
      type(c_ptr), value :: array, item
      character(kind=c_char), intent(in) :: dtype(*)
    end function
    type(c_ptr) function lanefold_last_error() bind(c)
      import
    end function
    subroutine lanefold_expr_release(expr) bind(c)
      import
      type(c_ptr), value :: expr
    end subroutine
    subroutine lanefold_accumulator_release(seen) bind(c)
      import
      type(c_ptr), value :: seen
    end subroutine
    subroutine lanefold_stream_release(stream) bind(c)
      import
      type(c_ptr), value :: stream
    end subroutine
    integer(c_int) function puts(text) bind(c)
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  subroutine check(status)
    integer(c_int), intent(in) :: status
    if (status == 0) return
    if (puts(lanefold_last_error()) < 0) print *, "lanefold failed"
    error stop
  end subroutine
end module

program heat
  use lanefold
  implicit none
  integer, parameter :: n = 200, steps = 50
  integer(c_size_t), parameter :: one = 1, two = 2
  character(*), parameter :: cpu = "cpu"//c_null_char, float64 = "float64"//c_null_char
  real(c_double), allocatable, target :: u(:, :)
  real(c_double), target :: got(2)
  real(c_double) :: total, peak
  type(c_ptr) :: stream, seen, inner(1), asked(2), results(2), arrays(2)
  integer :: i

  allocate (u(0:n + 1, 0:n + 1), source=0d0)
  u(0, :) = 100
  call check(lanefold_stream_create(cpu, stream))
  call check(lanefold_accumulator_create(seen))

  ! The interior, as it lies in memory: Fortran's first axis has the stride 1.
  call check(lanefold_view(cpu, float64, c_loc(u(1, 1)), two, int([n, n], c_int64_t), &
                           int([1, n + 2], c_int64_t), inner(1)))
  call check(lanefold_call("mean"//c_null_char, one, inner, c_null_ptr, asked(1)))
  call check(lanefold_call("max"//c_null_char, one, inner, c_null_ptr, asked(2)))

  total = 0
  peak = 0
  do i = 1, steps
    u(1:n, 1:n) = (u(:n - 1, 1:n) + u(2:, 1:n) + u(1:n, :n - 1) + u(1:n, 2:))/4
    call check(lanefold_accumulator_update(seen, stream, two, asked))  ! one read for both
    total = total + sum(u(1:n, 1:n))
    peak = max(peak, maxval(u(1:n, 1:n)))
  end do

  call check(lanefold_accumulator_results(seen, two, results))
  call check(lanefold_read(stream, two, results, arrays))
  do i = 1, 2
    call check(lanefold_array_item(arrays(i), float64, c_loc(got(i))))
    call lanefold_expr_release(arrays(i))
    call lanefold_expr_release(results(i))
    call lanefold_expr_release(asked(i))
  end do
  call lanefold_expr_release(inner(1))
  call lanefold_accumulator_release(seen)
  call lanefold_stream_release(stream)
  deallocate (u)

  print '(a, f8.4, a, f8.4)', "mean", got(1), ", peak", got(2)
  if (any(abs(got/[total/(n*n*steps), peak] - 1) > 1d-12)) error stop "Fortran's own figures differ"
end program
