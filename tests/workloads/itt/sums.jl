using Perun

function weighted_sum(values)
    total = 0.0
    for value in values
        total += value * 0.5  # the hot line
    end
    return total
end

@noinline function start_up(count)
    total = 0.0
    for i in 1:count
        total += sqrt(i)
    end
    return total
end

function main(rounds)
    values = ones(100_000)
    start_up(100_000 * rounds) + Base.invokelatest(weighted_sum, values) > 0 || error()
    Perun.resume()
    Perun.@task "summing" for _ in 1:rounds
        Base.invokelatest(weighted_sum, values)
    end
    Perun.pause()
    Perun.@task :unseen kept = 42
    println(kept, " ", Perun.is_recording())
end

main(parse(Int, ARGS[1]))
