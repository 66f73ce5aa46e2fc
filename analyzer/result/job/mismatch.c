/* Finds the first collective in place of which some ranks entered another. */
#include "result/job/parting.h"

#include "common/map.h"
#include "result/text.h"
#include "rules/hangs.h"

enum { AGREEMENTS_NEEDED = 2 };

static uint64_t signature_of(const job *j, const attendance *a, bool with_site)
{
    const course_activity *asked = activity_of(j, a);
    uint64_t key = hash_mix(hash_text(1, asked->name), (uint64_t)a->entry->bytes);
    return with_site ? hash_text(key, place_of_site(&asked->site).text) : key;
}

static bool all_agree(const job *j, const meeting *met, bool with_site)
{
    uint64_t first = signature_of(j, met->present.items, with_site);
    EACH (a, met->present)
        if (signature_of(j, a, with_site) != first)
            return false;
    return true;
}

/* How many of the collectives before the two are the same, up to a few steps' worth. */
static size_t common_history(const job *j, const meeting *first, const meeting *a, const meeting *b)
{
    size_t length = 0;
    while (length < LONGEST_SEARCH && a-- > first &&
           signature_of(j, a->present.items, true) == signature_of(j, (--b)->present.items, true))
        length++;
    return length;
}

/* What came next at the same point of an earlier lap is what was meant. With no such lap, it is
 * what most ranks did; and of two that differ, what the one that got further in the end did. */
static const attendance *find_expected(const job *j, const meeting *first, const meeting *met)
{
    uint64_t meant = 0;
    size_t longest = 0;
    for (const meeting *earlier = met - MIN(met - first, LONGEST_SEARCH); earlier < met;
         earlier++) {
        size_t length = common_history(j, first, earlier, met);
        if (length >= MAX(1, longest)) {
            longest = length;
            meant = signature_of(j, earlier->present.items, true);
        }
    }
    map votes = {0};
    const attendance *expected = met->present.items;
    EACH (a, met->present) {
        uint64_t key = signature_of(j, a, true);
        map_put(&votes, key, map_get(&votes, key) + (key == meant ? met->present.count + 1 : 1));
        if (map_get(&votes, key) > map_get(&votes, signature_of(j, expected, true)))
            expected = a;
    }
    map_free(&votes);
    return expected;
}

static uint64_t use_key(const job *j, const attendance *user, const attendance *used)
{
    return hash_mix(signature_of(j, used, true), user->member);
}

/* Ranks may rightly ask for one collective from different lines, as in the two arms of a branch.
 * One that is out of step is on a line that another rank has too, at another time. */
static bool mixes_up_lines(const job *j, const meeting *met, const map *uses)
{
    const attendance *first = met->present.items;
    EACH (a, met->present)
        if (signature_of(j, a, true) != signature_of(j, first, true) &&
            (map_get(uses, use_key(j, a, first)) || map_get(uses, use_key(j, first, a))))
            return true;
    return false;
}

static parting part_at(const job *j, const meeting *first, const meeting *met, bool by_line)
{
    parting found = {.met = met, .expected = find_expected(j, first, met)};
    EACH (a, met->present) {
        found.waited = MAX(found.waited, time_inside(j, a));
        if (signature_of(j, a, by_line) != signature_of(j, found.expected, by_line)) {
            PUSH(found.strays, a->member);
            found.instead = found.instead ? found.instead : a;
        }
    }
    return found;
}

static bool ends_in_a_hang(const job *j, const meeting *last)
{
    EACH (a, last->present)
        if (a->entry->left == NO_TIME && !a->entry->repeat &&
            !member_of(j, a)->course->has_exited && time_inside(j, a) >= STUCK_AFTER)
            return true;
    return false;
}

/* Lines count only if they had agreed at first, and the job hung. So do a profile's functions and
 * sizes, since a framework's numbers and sizes can differ between ranks that are in step. */
static parting search_series(const job *j, const meeting *first, const meeting *end, bool has_hung)
{
    const attendance *any = first->present.items;
    const course *own = member_of(j, any)->course;
    parting found = {0};
    if (any->entry->peer >= 0 || own->is_counted || (own->is_imported && !has_hung))
        return found;
    map uses = {0};
    for (const meeting *met = first; has_hung && met < end; met++)
        EACH (a, met->present)
            map_put(&uses, use_key(j, a, a), true);
    bool lines_count = has_hung;
    size_t agreed = 0;
    for (const meeting *met = first; met < end && !found.met; met++) {
        bool is_early = agreed < AGREEMENTS_NEEDED;
        if (!all_agree(j, met, false)) {
            if (own->is_imported && is_early)
                break;
            found =
                part_at(j, first, met, lines_count && !is_early && mixes_up_lines(j, met, &uses));
        } else if (lines_count && mixes_up_lines(j, met, &uses)) {
            lines_count = !is_early;
            found = is_early ? found : part_at(j, first, met, true);
        }
        agreed += met->present.count > 1;
    }
    map_free(&uses);
    return found;
}

parting mismatch_find(const job *j, const parting *absence)
{
    parting first = {0};
    for (size_t at = 0, end; at < j->meetings.count; at = end) {
        end = end_of_series(j, at);
        const meeting *all = j->meetings.items;
        bool has_absence =
            absence->met && absence->expected->series == all[at].present.items->series;
        parting found =
            search_series(j, all + at, all + end, has_absence || ends_in_a_hang(j, all + end - 1));
        bool is_better = parted_earlier(j, &found, &first);
        free(is_better ? first.strays.items : found.strays.items);
        first = is_better ? found : first;
    }
    return first;
}
