#include "core/base/team.h"

#include "core/base/maths.h"

int team_rank(const struct team *team)
{
    return team ? team->rank : 0;
}

int team_size(const struct team *team)
{
    return team ? team->size : 1;
}

bool team_is_leader(const struct team *team)
{
    return team_rank(team) == 0;
}

struct share team_share(const struct team *team, uint64_t first, uint64_t end)
{
    const uint64_t rank = team_rank(team);
    const uint64_t length = (end - first) / team_size(team);
    const uint64_t longer_shares = (end - first) % team_size(team);
    const uint64_t start = first + rank * length + MIN(rank, longer_shares);
    return (struct share){start, start + length + (rank < longer_shares)};
}

struct team team_of_one(const struct team *team)
{
    struct team alone = *team;
    alone.rank = 0;
    alone.size = 1;
    return alone;
}

bool team_is_stopping(const struct team *team)
{
    return team && team->is_stopping();
}

bool team_poll(const struct team *team, struct error *error)
{
    return !team || !(team->is_stopping() || team->has_lost_rank()) ||
           FAIL(error, ERROR_INTERRUPTED, "interrupted");
}

bool team_sum(const struct team *team, void *integers, size_t count, struct error *error)
{
    return team_size(team) == 1 || team->reduce(REDUCE_SUM, integers, count, error);
}

bool team_maximum(const struct team *team, int64_t *integers, size_t count, struct error *error)
{
    return team_size(team) == 1 || team->reduce(REDUCE_MAXIMUM, integers, count, error);
}

bool team_merge(const struct team *team, void *memory, size_t bytes, struct error *error)
{
    return team_size(team) == 1 || team->reduce(REDUCE_OR, memory, bytes, error);
}

bool team_any(const struct team *team, bool *flag, struct error *error)
{
    return team_merge(team, flag, sizeof *flag, error);
}

bool team_wait(const struct team *team, struct error *error)
{
    return team_any(team, &(bool){false}, error);
}

bool team_compare(const struct team *team, int64_t value, bool *equal, struct error *error)
{
    int64_t extremes[2] = {value, ~value};
    const bool compared = team_maximum(team, extremes, 2, error);
    *equal = extremes[0] == ~extremes[1];
    return compared;
}
