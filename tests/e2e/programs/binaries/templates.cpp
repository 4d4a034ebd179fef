/** Never run: its code is inlined many levels deep, from templates and lambdas. */
#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

namespace
{
struct Entry {
    std::string word;
    int count;
};
} // namespace

int main(int count, char **words)
{
    std::map<std::string, int> counts;
    std::unordered_map<int, std::shared_ptr<Entry>> by_count;
    std::function<void(const char *)> add = [&](const char *word) { counts[word]++; };
    std::for_each(words, words + count, add);
    std::vector<Entry> entries;
    for (const auto &pair : counts) {
        entries.push_back({pair.first, pair.second});
        by_count[pair.second] = std::make_shared<Entry>(entries.back());
    }
    std::stable_sort(entries.begin(), entries.end(),
                     [](const Entry &a, const Entry &b) { return a.count < b.count; });
    return static_cast<int>(entries[0].word.size() + by_count.size());
}
