// Histories for a person and for a script.
#pragma once

#include "history/history.hpp"
#include "output/overview.hpp"

namespace stepmeter::cli {

/// Its `at`, with a commit's hash or a start time cut short.
std::string label_of(const Point& point);

/// With its day, unless that is what it is called by.
std::string dated_label(const Point& point);

/// Such as `-8.0% at 3f2a91c0`.
std::string brief_text(const History& history, const LevelChange& change);

/// Of the last point that has one.
std::optional<double> latest_value(const History& history);

OverviewRow row_of(const History& history, const Gate& gate);

/// Its changes, its failed points and its notes.
Section changes_section(const History& history, const Gate& gate);

/// With `brief`, names in which nothing happened get only their row, if there are many.
Document document_of(const Histories& histories, const Gate& gate, bool brief);

std::string history_json(const Histories& histories, const Gate& gate);

}  // namespace stepmeter::cli
