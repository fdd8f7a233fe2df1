"""
Marks for `perun record --with itt`. Outside such a recording they do nothing.

    using Perun
    work()                       # compiled while the recording is paused
    Perun.resume()
    Perun.@task "solve" work()
    Perun.pause()
"""
module Perun

using Base.Libc.Libdl: dlopen, dlsym

const RESUME, PAUSE, TASK_BEGIN, TASK_END, MARKER = (Ref(C_NULL) for _ in 1:5)

function __init__()::Nothing
    haskey(ENV, "PERUN_ITT_API") || return
    library = dlopen(ENV["PERUN_ITT_API"])
    RESUME[] = dlsym(library, :perun_itt_resume)
    PAUSE[] = dlsym(library, :perun_itt_pause)
    TASK_BEGIN[] = dlsym(library, :perun_itt_task_begin)
    TASK_END[] = dlsym(library, :perun_itt_task_end)
    MARKER[] = dlsym(library, :perun_itt_marker)
    return
end

"Whether the program is being recorded, paused or not."
is_recording()::Bool = RESUME[] != C_NULL

call(entry::Ref{Ptr{Cvoid}})::Nothing = is_recording() ? ccall(entry[], Cvoid, ()) : nothing
call(entry::Ref{Ptr{Cvoid}}, name::String)::Nothing =
    is_recording() ? ccall(entry[], Cvoid, (Ptr{UInt8},), name) : nothing

"Start collecting, in all threads."
resume()::Nothing = call(RESUME)

"Stop collecting, in all threads."
pause()::Nothing = call(PAUSE)

"Note an instant."
marker(name::Union{AbstractString,Symbol})::Nothing = call(MARKER, String(name))

# A task has to end in the thread that began it, so Julia may not move the coroutine meanwhile.
function task_begin(name::Union{AbstractString,Symbol})::Bool
    was_sticky = current_task().sticky
    current_task().sticky = was_sticky || is_recording()
    call(TASK_BEGIN, String(name))
    return was_sticky
end

function task_end(was_sticky::Bool)::Nothing
    call(TASK_END)
    is_recording() && (current_task().sticky = was_sticky)
    return
end

"""
    Perun.@task name expression

Evaluate `expression` as a task, and give its value. The task also ends on an exception.
"""
macro task(name, expression)
    # Unlike `try`, this form opens no scope, so assignments in the expression stay visible.
    quote
        local was_sticky = task_begin($(esc(name)))
        $(Expr(:tryfinally, esc(expression), :(task_end(was_sticky))))
    end
end

# Or compiling these would be part of the recording.
precompile(resume, ())
precompile(pause, ())
precompile(marker, (String,))
precompile(task_begin, (String,))
precompile(task_end, (Bool,))

end
